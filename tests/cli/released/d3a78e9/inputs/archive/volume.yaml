# It is not a member.
apiVersion: v1
kind: PersistentVolume
metadata: {name: archive}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /archive}
  persistentVolumeReclaimPolicy: Delete
