"""What attacks are built from. A change here may raise several attacks' versions."""
