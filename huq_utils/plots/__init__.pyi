from .bias import plot_bias_heat_map as plot_bias_heat_map
from .curves import plot_errors_caught as plot_errors_caught
from .curves import plot_risk_coverage as plot_risk_coverage
from .style import COLOURS as COLOURS
