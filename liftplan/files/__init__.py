"""What liftplan writes, and reads back."""
