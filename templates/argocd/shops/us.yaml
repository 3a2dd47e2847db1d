region: us
replicas: 2
