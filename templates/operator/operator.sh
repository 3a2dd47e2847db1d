# Says hello to each new Greeting, and goodbye before one is deleted.
while true; do
  kubectl get greetings --no-headers \
    -o 'custom-columns=NAME:.metadata.name,DELETED:.metadata.deletionTimestamp,HELD:.metadata.finalizers' |
    while read -r name deleted held; do
      if [ "$deleted" != "<none>" ]; then
        echo "goodbye, $name"
        kubectl patch greeting "$name" --type merge -p '{"metadata": {"finalizers": null}}'
      elif [ "$held" = "<none>" ]; then
        echo "hello, $name"
        kubectl patch greeting "$name" --type merge -p '{"metadata": {"finalizers": ["greeter.example.com/goodbye"]}}'
      fi
    done
  sleep 1
done
