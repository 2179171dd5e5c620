"""Finding the next switch: a place where a function jumps, has a corner or may peak.

The search halves and doubles an interval, and asks interval arithmetic whether it holds a switch.
A `box` holds the input and the output of the programs that do that arithmetic. Its fields are
followed by the lows and the highs of the state, and then by those of the function's results.
"""

from __future__ import annotations

from bugs_cli.jit.routines import Floats, Memory, Steps, routine, run

EARLIEST, LATEST, TIME_SWITCHES, STATE_SWITCHES, BEFORE, AFTER, COARSENESS, FIELDS = range(8)
RESOLUTION = 2e-15  # relative, and some ten times the spacing of doubles
_MOST_TRIES = 400


@routine
def survey(memory: Memory, program: Steps, box: Floats, a: float, b: float) -> None:
    box[EARLIEST], box[LATEST] = min(a, b), max(a, b)
    run(memory, program)


@routine
def find_switch(
    memory: Memory, program: Steps, box: Floats, start: float, end: float, scale: float
) -> None:
    """Bracket the first switch on the way to `end` by BEFORE and AFTER, or set both to `end`.

    The bracket is as narrow as rounding allows at `scale` or beyond. Where intervals are too loose
    to tell, as when a curve just touches a threshold, brackets widen so that the work is bounded.
    """
    reach, ahead, width, growth, tries = start, end, end - start, 2.0, 0
    finest = RESOLUTION * scale
    while tries < _MOST_TRIES:
        tries += 1
        ahead = end if abs(width) >= abs(end - reach) else reach + width
        width, finest = ahead - reach, RESOLUTION * max(abs(reach), scale)
        survey(memory, program, box, reach, ahead)
        if box[TIME_SWITCHES] > 0:
            if abs(width) <= max(finest, box[COARSENESS]):
                break
            width, growth = 0.5 * width, 0.5
        elif ahead == end:
            box[BEFORE] = box[AFTER] = end
            return
        else:
            reach, width, growth = ahead, width * growth, min(2 * growth, 2.0)
    if reach == start or tries == _MOST_TRIES:
        box[COARSENESS] = max(4 * box[COARSENESS], finest)
    else:
        box[COARSENESS] *= 0.25
    # The function may round otherwise than its bounds do, so the bracket gets a margin.
    if end > start:
        box[BEFORE], box[AFTER] = max(reach - finest, start), min(ahead + finest, end)
    else:
        box[BEFORE], box[AFTER] = min(reach + finest, start), max(ahead - finest, end)
