"""Settings, shown as the flags that would give them."""

from collections.abc import Mapping, Sequence
from typing import Any

from rownet.cli.flags import flag
from rownet.cli.screen import Screen, counted
from rownet.evaluation.advice import Setting, worded

MAX_TRIALS = 5
FLAGS = {"groups": "--group", "times": "--time"}
"""Those that are not spelled as in Python."""


def as_flags(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(flag(name), _typed(value)) for name, value in settings.items()]


def in_flags(advice: str) -> str:
    """Advice written for Python, such as `hidden=(64, 64)`, as `--hidden 64,64`."""

    def spell(setting: Setting) -> str:
        name = FLAGS.get(setting.name, flag(setting.name))
        bare = setting.value is None or setting.value is True
        return name if bare else f"{name} {_typed(setting.value)}"

    return worded(advice, spell)


def show_trials(screen: Screen, trials: Sequence[Mapping[str, Any]]) -> None:
    """The trials that count most in the blend, by the settings in which trials differ."""
    if not trials:
        return
    first = trials[0]["settings"]
    varied = [n for n in first if any(each["settings"].get(n) != first[n] for each in trials)]
    rows = []
    for trial in sorted(trials, key=lambda each: (-each["share"], each["val_loss"]))[:MAX_TRIALS]:
        own = [f"{name}={_typed(trial['settings'].get(name))}" for name in varied]
        rows.append((f"{trial['share']:.0%}", f"{trial['val_loss']:.4g}", " ".join(own)))
    screen.section("Search", f"of {counted(len(trials), 'trial')}; the leading ones")
    screen.table(["share", "validation loss", "settings"], rows, "rrw")


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        alike = len(set(value)) == 1 and type(value[0]) is not int  # widths give the depth too
        return ",".join(map(_typed, value[:1] if alike else value)) or "none"
    if isinstance(value, float):
        return f"{value:.3g}"
    return str(value).lower() if isinstance(value, bool) or value is None else str(value)
