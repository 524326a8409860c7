"""What a model file holds about the table that it was fitted on, for whoever hands it over."""

from rownet.model.model import Model


def contents(model: Model) -> list[str]:
    """One line for each kind of thing that this file holds."""
    encoder, schema = model.encoder, model.encoder.schema
    levels = [(name, each.salt) for each in schema.levels.values() for name in each.names]
    n_hashed = sum(bool(salt) and name.startswith("#") for name, salt in levels)
    held = {
        "The names of the columns and the target, and the class labels.": True,
        "The learned weights, the settings and any scores.": True,
        f"{len(levels) - n_hashed:,} level(s) of categories, in clear.": len(levels) > n_hashed,
        f"{n_hashed:,} level(s) that may name a person, as salted hashes.": n_hashed,
        "The extremes and quantiles of each number and date.": schema.quantities,
        f"{len(encoder.recurring.values):,} number(s) that recur.": len(encoder.recurring.values),
        "The target's mean for each level of large categories.": encoder.widths.keys,
        "Weights for hashed words and pieces of words.": schema.texts,
        "The target's range, and quantiles of the errors.": model.task == "regression",
        "Counts by column, and made-up rows that explanations compare with.": model.summaries,
        "A sketch of the training rows, too coarse to confirm any one.": "trained_on"
        in model.about,
    }
    lines = [line for line, applies in held.items() if applies]
    if model.about.get("first_format") == 1:
        lines.append(
            "From format 1: levels of any rarity, which may be sentences or addresses, and target "
            "means of single rows. Fit it again before you share it."
        )
        return lines
    return [*lines, "No training row, sentence, address, rare level or single row's target."]
