"""Small public data sets that the cases of several families use."""

STRIKES = [
    7, 9, 13, 14, 26, 29, 52, 130, 9, 37, 41, 49, 52, 119, 3, 17, 19, 28, 72, 99, 104, 114, 152,
    153, 216, 15, 61, 98, 2, 25, 85, 3, 10, 1, 2, 2, 3, 3, 4, 8, 11, 22, 23, 27, 32, 33, 35, 43,
    43, 44, 100, 5, 49, 2, 12, 12, 21, 21, 27, 38, 42, 117,
]  # fmt: skip
STRIKES_SOURCE = "Days that 62 strikes lasted: Kennan (1985), US Bureau of Labor Statistics"

FLIPPERS = [
    200, 200, 191, 205, 187, 201, 187, 203, 195, 199, 195, 210, 192, 205, 210, 187, 196, 196,
]  # fmt: skip
FLIPPERS_SOURCE = "Chinstrap flippers in 2008, mm: Horst, Hill and Gorman, Palmer Station LTER"
