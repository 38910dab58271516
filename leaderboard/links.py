"""The links that an entry may carry. The command line reads these, so nothing is imported."""

LINKS = ("paper", "code", "website")
RAID_LINKS = ("website", "paper_link", "huggingface_link", "github_link")
