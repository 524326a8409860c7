"""`--report` and `--figures`, for every command that has them."""

from argparse import Namespace

from rownet.cli.screen import Screen, counted


def wants_report(args: Namespace) -> bool:
    return args.report is not None or args.figures is not None


def write_report(args: Namespace, screen: Screen, result: object) -> None:
    if not wants_report(args):
        return
    from rownet import report

    if args.report is not None:
        report.write(result, args.report, command=args.typed)
        screen.say("Wrote the report to ", (args.report, "bold"))
    if args.figures is not None:
        figures = counted(len(report.write_figures(result, args.figures)), "figure")
        screen.say(f"Wrote {figures} to ", (args.figures, "bold"))
