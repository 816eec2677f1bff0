"""Findings about a sampler that is another program: a command, Stan or JAGS."""

from checks.findings.finding import Code, Verdict

PROGRAM_FAILED = Code(
    "program-failed",
    Verdict.ERROR,
    meaning="The sampler's program could not start, exited with an error, or left no draws that "
    "can be read. The cause says which.",
    advice="Read the end of its output in the message. To run it by hand, write the case's data "
    "with `closed-form export ID`.",
)
SEED_IGNORED = Code(
    "seed-ignored",
    Verdict.ERROR,
    meaning="The sampler's program wrote the same draws for two seeds, so a retest would only "
    "repeat the first run's chance errors.",
    advice="Put `{seed}` in the command, and seed the program's generator with it.",
    wording="{subject} wrote the same draws for two seeds: give it {{seed}}, and have it use that",
)
OUR_PROGRAM_WRONG = Code(
    "our-program-wrong",
    Verdict.ERROR,
    meaning="The Stan program that closed-form has for the case does not have the log density of "
    "the reference model, so Stan was not tested. The size is the largest gap.",
    advice="If you edited the program or the case, make them match. Otherwise please report it.",
    wording="our program {subject} does not state the case's model: its log density is off by up "
    "to {size:.3g}. That is no fault of Stan's",
)
