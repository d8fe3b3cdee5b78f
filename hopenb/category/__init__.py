"""Category-specific attributes (Tao, Smeulders and Chang, CVPR 2015): an instance from any side."""
