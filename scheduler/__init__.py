"""Pure logic: events in, actions out, time passed in. No I/O and no clock."""
