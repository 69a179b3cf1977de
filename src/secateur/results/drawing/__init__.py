"""Provides the figure and the style that all plots share."""
