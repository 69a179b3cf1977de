"""Short tables, where a guess has least to go on, read rightly in every documented encoding."""

import random
from pathlib import Path

import pytest

from secateur.common.decoding import text_of

LANGUAGES = (
    "Job Cut O\u2019Neil £ 5€ °C µm m² \u2013 “rush” café ½ BMW ID3 MZ",
    "Auftrag Fräsen Größe Prüfen Löten Übergabe Maß Öl ß Ü „eilig“ GRÖßE",
    "Tâche Découpe Contrôle Pièce Œuvre coût à Façonnage É Noël «été» CAFÉ n°",
    "Año Máquina Diseño Inspección Nº ¿Qué? Envío Ñ ¡Sí! Cigüeña 1ª Perú",
)


def table(chance):
    words, width = chance.choice(LANGUAGES).split(), chance.randint(2, 4)
    rows = [chance.choices(words + ["M1"] * 20, k=width)]
    for _ in range(chance.randint(1, 5)):
        numbers = chance.sample(range(99), width - 1)
        rows.append([chance.choice(words + ["J1"] * 60), *map(str, numbers)])
    rows = rows if chance.random() < 0.5 else [row[::-1] for row in rows]
    return "\n".join(map(chance.choice(",;\t").join, rows)) + chance.choice(["", "\n"])


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_short_tables_in_four_languages(encoding):
    chance, wrong = random.Random(0), []
    for _ in range(3000):
        text = table(chance)
        saved = text.replace("\n", chance.choice(["\n", "\r\n"])) + "\x1a" * (chance.random() < 0.1)
        if text_of(Path("table"), saved.encode(encoding)) != text:
            wrong.append(saved)
    assert wrong == []


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_letter_at_the_end_of_a_long_file_counts(encoding):
    text = "J1,2\n" * 100_000 + "Fräsen,3\n"
    assert text_of(Path("table"), text.encode(encoding)) == text


@pytest.mark.parametrize(
    "start",
    ["# coding: cp1252", '<meta charset="windows-1252">', "GIF89a", "%PDF-", "+AGE-", "工序"],
)
def test_valid_utf_8_is_read_as_that_whatever_it_looks_like(start):
    text = f"{start}\nFräsen,3\n"
    assert text_of(Path("table"), text.encode()) == text
