"""An analysis as text, data or a page. These present, and decide nothing."""
