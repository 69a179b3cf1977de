"""Every shop but the classic one: any objective, releases, skipping, changeovers and no waiting."""
