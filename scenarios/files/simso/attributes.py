"""The numbers in an element's attributes, exactly as they are written."""

import re
from fractions import Fraction
from xml.etree import ElementTree

from qosdx.core.errors import InputError

LINE = "(line)"  # The reader notes each element's line under this key, which XML cannot have.


def where(element: ElementTree.Element, key: str) -> str:
    name = f' name="{element.get("name")}"' if element.get("name") else ""
    return f'line {element.get(LINE)}: <{element.tag}{name}> has {key}="{element.get(key, "")}"'


def fraction(element: ElementTree.Element, key: str, text: str) -> Fraction:
    """The number exactly as it is written, without a float's rounding."""
    if not re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?\s*", text):
        raise InputError(f"{where(element, key)}. Write a number, with a decimal point if any.")
    return Fraction(text.strip())


def number(element: ElementTree.Element, key: str, default: str = "") -> Fraction:
    return fraction(element, key, element.get(key, default))


def positive(element: ElementTree.Element, key: str, default: str = "") -> Fraction:
    found = number(element, key, default)
    if found <= 0:
        raise InputError(f"{where(element, key)}. It must be above zero.")
    return found
