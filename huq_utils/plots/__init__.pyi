from .bias import plot_bias_heat_map as plot_bias_heat_map
from .comparison import plot_auc_rc as plot_auc_rc
from .comparison import plot_intervals as plot_intervals
from .curves import plot_errors_caught as plot_errors_caught
from .curves import plot_risk_coverage as plot_risk_coverage
from .style import COLOURS as COLOURS
from .style import use_book_style as use_book_style
