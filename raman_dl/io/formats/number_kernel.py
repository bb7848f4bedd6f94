"""A compiled parser for plain numbers in delimited text. Its oracle is `numpy.loadtxt`."""

import numpy as np
from numba import njit

_POWERS = np.array([float(f"1e{k}") for k in range(61)])
_NEWLINE, _RETURN, _TAB, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _LOWER_E = b'\n\r\t "+-09e'


@njit(cache=True, nogil=True)
def parse_numbers(
    text: np.ndarray, numbers: np.ndarray, delimiter: int, decimal: int
) -> np.ndarray:
    """Parse lines of bytes, which must end in a newline.

    Numbers of up to 15 digits are rounded as `float` rounds them, and longer ones to within
    two units in the last place.

    Args:
        numbers: (lines, width), filled here; NaN for any cell that is not a plain number.

    Returns:
        The number of cells in each line, or -1 past the end of the text.
    """
    rows, width = numbers.shape
    lengths = np.full(rows, -1, dtype=np.int64)
    spaced = delimiter == _SPACE
    one = np.uint64(1)  # an unsigned position spares each access the check for a negative index
    at = np.uint64(0)
    for row in range(rows):
        numbers[row] = np.nan
        if at == len(text):
            continue
        column = 0
        while True:
            while text[at] == _SPACE or (spaced and text[at] in (_TAB, _RETURN)):
                at += one
            if spaced and text[at] == _NEWLINE:
                break
            quoted = text[at] == _QUOTE
            if quoted:
                at += one
            sign = -1.0 if text[at] == _MINUS else 1.0
            if text[at] == _MINUS or text[at] == _PLUS:
                at += one
            mantissa, exponent, digits = 0, 0, 0
            while _ZERO <= text[at] <= _NINE:
                if mantissa < 10**17:
                    mantissa = 10 * mantissa + (text[at] - _ZERO)
                else:
                    exponent += 1
                digits += 1
                at += one
            if text[at] == decimal:
                at += one
                while _ZERO <= text[at] <= _NINE:
                    if mantissa < 10**17:
                        mantissa = 10 * mantissa + (text[at] - _ZERO)
                        exponent -= 1
                    digits += 1
                    at += one
            if text[at] | 32 == _LOWER_E:
                at += one
                direction = -1 if text[at] == _MINUS else 1
                if text[at] == _MINUS or text[at] == _PLUS:
                    at += one
                if not _ZERO <= text[at] <= _NINE:
                    digits = 0
                power = 0
                while _ZERO <= text[at] <= _NINE:
                    power = min(10 * power + (text[at] - _ZERO), 9999)
                    at += one
                exponent += direction * power
            while text[at] != _NEWLINE and (
                quoted or not (text[at] == delimiter or (spaced and text[at] == _TAB))
            ):
                if text[at] == _QUOTE and (quoted or text[at - one] == _QUOTE):
                    quoted = not quoted
                elif text[at] not in (_SPACE, _RETURN):
                    digits = 0
                at += one
            if digits and column < width and abs(exponent) < len(_POWERS):
                scale = _POWERS[abs(exponent)]
                numbers[row, column] = sign * (
                    mantissa / scale if exponent < 0 else mantissa * scale
                )
            column += 1
            if text[at] == _NEWLINE:
                break
            at += one
        lengths[row] = column
        at += one
    return lengths
