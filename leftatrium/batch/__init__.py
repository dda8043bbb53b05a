"""A cohort of scans, to masks, reports and one table."""
