"""The second paper: the law of the inliers, their scale, and regression by random sampling."""
