"""What the commands say, as sentences and as HTML."""
