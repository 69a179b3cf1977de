"""What a reader needs: tables of times, places or items as users save them, and lines of text."""

from secateur.tables import calendar, durations, numbers, routes
from secateur.tables.changeovers import Changeovers, read_changeovers
from secateur.tables.files.keywords import Entry, Keywords, looks_like_tsplib
from secateur.tables.files.text import (
    MAX_INSTANCES,
    NUMERIC,
    Line,
    numbers_in,
    split_words,
    without_titles,
)
from secateur.tables.frames import frame_grid, is_frame, is_series, series_grid
from secateur.tables.grid import Grid, Guess, Sheet, described, shown
from secateur.tables.items import Items, Limit, looks_like_items, read_items, suits_decimal_point
from secateur.tables.layout import find_table, has_number
from secateur.tables.matrix import Matrix, halves, mentions_flows, read_matrix
from secateur.tables.points import Points, read_points
from secateur.tables.roles import OF_ITEMS, OF_JOBS, OF_POINTS, OF_TIMES, Roles
from secateur.tables.routes import read_route
from secateur.tables.scale import Scale
from secateur.tables.shapes import holds_places, holds_times
from secateur.tables.terms import given_moments
from secateur.tables.times import read_shop
from secateur.tables.words import folded

__all__ = [
    "MAX_INSTANCES",
    "NUMERIC",
    "OF_ITEMS",
    "OF_JOBS",
    "OF_POINTS",
    "OF_TIMES",
    "Changeovers",
    "Entry",
    "Grid",
    "Guess",
    "Items",
    "Keywords",
    "Limit",
    "Line",
    "Matrix",
    "Points",
    "Roles",
    "Scale",
    "Sheet",
    "calendar",
    "described",
    "durations",
    "find_table",
    "folded",
    "frame_grid",
    "given_moments",
    "halves",
    "has_number",
    "holds_places",
    "holds_times",
    "is_frame",
    "is_series",
    "looks_like_items",
    "looks_like_tsplib",
    "mentions_flows",
    "numbers",
    "numbers_in",
    "read_changeovers",
    "read_items",
    "read_matrix",
    "read_points",
    "read_route",
    "read_shop",
    "routes",
    "series_grid",
    "shown",
    "split_words",
    "suits_decimal_point",
    "without_titles",
]
