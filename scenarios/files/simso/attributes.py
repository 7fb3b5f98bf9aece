"""Reads numbers from the attributes of SimSo's XML elements, with errors that give the line.

The numbers are exact fractions, so that a time such as 0.1 ms becomes exact nanoseconds.
"""

import re
from fractions import Fraction
from xml.etree import ElementTree

from qosdx.core.errors import InputError

# The reader stores each element's line as an attribute of this name, which no XML file can use.
LINE = "(line)"


def where(element: ElementTree.Element, key: str) -> str:
    """Return the start of a message on an attribute, such as 'line 5: <task> has WCET="-1"'."""
    name = f' name="{element.get("name")}"' if element.get("name") else ""
    line, value = element.get(LINE), element.get(key, "")
    return f'line {line}: <{element.tag}{name}> has {key}="{value}"'


def fraction(element: ElementTree.Element, key: str, text: str) -> Fraction:
    """Return the number in a text exactly, without the rounding of a float.

    Args:
        element: The element that the text comes from, for the error message.
        key: The attribute that the text comes from.
        text: The attribute's value, or one item of it if it is a list.

    Raises:
        InputError: If the text is not a number.
    """
    if not re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?\s*", text):
        raise InputError(f"{where(element, key)}. Write a number, with a decimal point if any.")
    return Fraction(text.strip())


def number(element: ElementTree.Element, key: str, default: str = "") -> Fraction:
    """Return the number in the attribute `key`, or in the text `default` if that is absent.

    Raises:
        InputError: If the value is not a number, or is absent without a default.
    """
    return fraction(element, key, element.get(key, default))


def positive(element: ElementTree.Element, key: str, default: str = "") -> Fraction:
    """Return the positive number in the attribute `key`, or in `default` if that is absent.

    Raises:
        InputError: If the value is not a number above zero, or is absent without a default.
    """
    found = number(element, key, default)
    if found <= 0:
        raise InputError(f"{where(element, key)}. It must be above zero.")
    return found
