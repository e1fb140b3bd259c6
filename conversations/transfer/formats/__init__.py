"""What each program's export means, in terms of `transfer.records`."""
