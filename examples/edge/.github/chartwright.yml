discover: true
