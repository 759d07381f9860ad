# The GitHub App's manifest. GitHub reads it once, when `chartwright register` creates the App and
# adds the server's own addresses to it.
name: Chartwright
description: Keeps Helm charts in step with the projects they package.
public: false

default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - push
  - release
  - repository
  - status

default_permissions:
  checks: write # report on pull requests; merge only once checks have passed
  contents: write # read charts and releases, push our branches, merge
  issues: write # the dashboard, and slash commands
  merge_queues: read # report on a merge queue's commits
  metadata: read
  pull_requests: write
  statuses: read # merge only once checks have passed
