"""What detectors are built from. A change here may raise several detectors' versions."""
