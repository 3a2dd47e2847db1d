apiVersion: greeter.example.com/v1
kind: Greeting
metadata:
  name: ${{ item.name }}
spec:
  text: ${{ item.text }}
