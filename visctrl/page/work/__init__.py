"""What the server does in the background: jobs, their results, and what each tab is to show."""
