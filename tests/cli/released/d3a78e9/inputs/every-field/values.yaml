a: from the file
b: from the file
