from nodewise.cli import launch

launch()
