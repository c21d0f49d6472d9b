"""The number of a list item, clause or note, in each style that documents use."""

_ROMAN_LETTERS = "M CM D CD C XC L XL X IX V IV I".split()
_ROMAN_VALUES = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
# A style is named by how it writes one. These have a sign for each number.
_SIGNS = {
    "а": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "А": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "①": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "甲": "甲乙丙丁戊己庚辛壬癸",
    "가": "가나다라마바사아자차카타파하",
    "*": "*†‡§",
}


def counted(number: int, style: str) -> str:
    """In plain figures if the style is unknown, or has no way to write the number."""
    if not 0 < number < 4000:
        return str(number)
    if style in ("a", "A"):  # after z, word processors go on with aa and bb
        return chr(ord(style) + (number - 1) % 26) * ((number + 25) // 26)
    if style in ("i", "I"):
        return _roman(number) if style == "I" else _roman(number).lower()
    if style == "一" and number < 100:
        tens, ones = ("", *"一二三四五六七八九")[number // 10], ("", *"一二三四五六七八九")[number % 10]
        return f"{tens.strip('一')}十{ones}" if tens else ones
    if style == "1st":
        return f"{number}{'th' if number // 10 % 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    return _SIGNS.get(style, "")[number - 1 : number] or str(number).zfill(2 if style == "01" else 1)


def _roman(number: int) -> str:
    written = ""
    for letters, value in zip(_ROMAN_LETTERS, _ROMAN_VALUES, strict=True):
        times, number = divmod(number, value)
        written += letters * times
    return written
