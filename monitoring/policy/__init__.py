"""Pure decisions. Facts and the time are arguments; nothing here reads or writes."""
