# The GitHub App's manifest. GitHub reads it once, when `chartwright register` creates the App.
name: Chartwright
url: https://www.npmjs.com/package/chartwright
description: Keeps Helm charts in step with the projects they package.
public: false

default_events:
  - push
  - release

default_permissions:
  contents: write # read charts and releases, push our branches
  metadata: read
  pull_requests: write
