"""Judge an episode with hindsight, against what is usual in its data set."""
