"""Pictures in, features out: proposals, the VGG-16 network, pooling and whitening."""
