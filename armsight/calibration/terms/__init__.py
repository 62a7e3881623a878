"""The kinds of evidence, each as rows of one least-squares problem."""
