"""Orders that spread the effects of practice and of the previous condition evenly."""


def balanced_latin_square(count: int) -> list[list[int]]:
    """Williams's design: each item takes each place, and follows each other item, equally often.

    An odd count needs twice as many rows.
    """
    first = [(at + 1) // 2 if at % 2 else -(at // 2) for at in range(count)]
    rows = [[(item + shift) % count for item in first] for shift in range(count)]
    return rows + [row[::-1] for row in rows] if count % 2 and count > 1 else rows
