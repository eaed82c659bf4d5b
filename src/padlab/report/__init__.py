"""The results that users get, and their forms: terminal text, HTML, PDF, LaTeX and plots."""
