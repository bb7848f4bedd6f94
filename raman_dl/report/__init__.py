"""Figures and the HTML report. Draws, and computes nothing."""
