# Checks the entries of a pull request with the base branch's code. The request's files are data only.
name: Validate entries
on:
  pull_request:
    paths: ["leaderboard/entries/**"]
permissions:
  contents: read
jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          path: request
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Only the leaderboard's keepers may add to measured/
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: |
          for side in base request; do
            (cd "$side/leaderboard/entries" && find . -path '*/measured/*' -type f -exec sha256sum {} + | sort) > "$side.sums"
          done
          diff base.sums request.sums
      - run: pip install ./base
      - run: detectbench validate request/leaderboard/entries
