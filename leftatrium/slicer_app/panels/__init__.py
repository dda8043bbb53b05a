"""The modules' panels, written for PythonQt."""
