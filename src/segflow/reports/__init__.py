"""Plots, and the HTML report.

``plotting.plot`` and ``page.write_report`` are the public functions. Both look a result up in the table in
``dispatch``, which names a function in a ``*_plots`` module and one in a ``*_sections`` module for each kind of result.
"""
