"""mailtrainer's report, laid out as the original's, since people's scripts read it."""

from __future__ import annotations

import os

from crmpy.errors import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from crmpy.crm114.programs.trainer_examples import Example
    from crmpy.engines.classic.thick import Step
    from crmpy.mailfilter.mailfilter_cf import MailfilterConfig

NEW_PASS = " \nRunning all files \n"
ALL_LEARNED = " \n Looks good... exiting! \n"
GAVE_UP = " \n Stopped: some messages stay inside the threshold. \n"


def heading(flags: dict[str, str], config: MailfilterConfig, on_css_files: bool) -> str:
    rows = {
        "spam source directory": _folder(flags["spam"]),
        "good source directory": _folder(flags["good"]),
    }
    if on_css_files:
        rows |= {
            "classifier config": config.text("clf") + " ",
            "threshold thickness": flags.get("thick", config.text("thick_threshold")),
            "max repetitions": flags.get("repeat", "1") + " ",
            "stop when a streak of": flags.get("streak", "10000") + " ",
            "randomization is": flags.get("random", "no") + " ",
            "worst is": flags.get("worst", "no"),
            "verbose is": flags.get("verbose", "no"),
            "auto-reload": flags.get("reload", "no"),
            "concise log file": "",
            "validation regex": flags.get("validate", "(none)"),
        }
    table = "".join(f"  {name + ':':<22} {value} \n" for name, value in rows.items())
    return (
        f"     MailTrainer Report  \n{flags.get('report_header', '')}\n\n Commanded on: \n{table}"
    )


def _folder(source: str) -> str:
    return os.path.join(source if os.path.isdir(source) else os.path.dirname(source), "")


def lesson(example: Example, step: Step, flags: dict[str, str]) -> str:
    where = example.path if "random" in flags or "worst" in flags else f"file {example.name}"
    line = f" \n{'Spam' if example.spam else 'Good'} {printable(where)} "
    if not step.learned:
        return line
    right = step.before < 0 if example.spam else step.before > 0
    done = "train & refute" if step.refuted else "train"
    ending = "" if "collapse" in flags else "\n"
    return f"{line} {'--' if right else 'ER'} ({step.before:6.2f} ) {done} {ending}"


def repeating(label: str) -> str:
    return f" \nRepeating {label} files \n"


def finished(passes: int) -> str:
    return f" \n Finished {passes} passes.  \n"


def streak(length: int) -> str:
    return f"\nExcellent!  Got a streak of {length} without errors. \n Finishing up. \n"


def outcomes(counts: Mapping[str, int]) -> str:
    return (
        f" \n Finished: {', '.join(f'{n} {name}' for name, n in counts.items()) or 'no mail'}. \n"
    )


def validation(pattern: str, scored: list[tuple[Example, float]]) -> str:
    lines = [f"\n   Starting validation run, pattern '{pattern}' \n"]
    files, right = [0, 0], [0, 0]
    for example, pr in scored:
        margin = -pr if example.spam else pr
        files[example.spam] += 1
        right[example.spam] += margin > 0
        shown = _figure(margin) if example.spam else f"{pr:6.2f} "
        lines.append(f"{printable(example.path)} G ({right[example.spam]}) {shown} ")
    lines.append(f" Summary of validation on {pattern}:")
    for row, total, correct in (
        ("Good files: {}  correct: {}  accuracy: {}", files[False], right[False]),
        ("Spam files: {}  correct: {}  accuracy: {}", files[True], right[True]),
        ("Overall:   {}   correct: {}   accuracy: {}", sum(files), sum(right)),
    ):
        lines.append(
            row.format(total, correct, _figure(100 * correct / total) if total else "-nan")
        )
    return "\n".join(lines) + "\n"


def _figure(number: float) -> str:
    return str(int(number)) if number == int(number) else f"{number:.5f}"
