"""What a job leaves behind: its folder, and the mirror of it in MLflow."""
