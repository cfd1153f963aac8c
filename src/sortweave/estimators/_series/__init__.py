"""Forecasting a series on a graph, and filling its gaps."""
