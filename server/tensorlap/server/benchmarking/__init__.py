"""What `bench` and `tune` do: drive browsers, and judge the runs."""
