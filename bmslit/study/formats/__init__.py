"""From bytes to cells, and the layout of each family of exports."""
