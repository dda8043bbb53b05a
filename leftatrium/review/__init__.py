"""What annotators save: training cases, and their progress through a folder of scans."""
