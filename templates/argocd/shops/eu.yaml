region: eu
replicas: 3
