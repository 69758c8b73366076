"""Reports as the plots that the dashboard and the HTML reports draw."""
